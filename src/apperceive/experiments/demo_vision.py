"""The demo's section on vision: contours that feedback completes."""

from apperceive.reports.page import Picture, Section
from apperceive.reports.percept_glimpse import Glimpse
from apperceive.reports.percept_plots import plot_gallery
from apperceive.reports.percept_summary import CREDIT, Sighting, joined
from apperceive.vision import Cortex, contour_index, read_image, stimuli


def vision_section() -> Section:
    """Perceive a Kanizsa figure, its control, an occluded shape and two overlapping ones."""
    cortex = Cortex().fit(*stimuli.shapes())
    illusion, control = stimuli.kanizsa(), stimuli.kanizsa(rotation=180)
    images = {
        "Kanizsa square": illusion.image,
        "Its control": control.image,
        "An occluded horse": stimuli.occlude(
            stimuli.shape("horse", 120, angle=10), 0.3, random_state=0
        ).image,
        "A fish and an umbrella": stimuli.overlay(
            stimuli.shape("fish", 96, centre=(62, 100), angle=15),
            stimuli.shape("umbrella", 96, centre=(98, 66), angle=-15),
        ),
    }
    percepts = [cortex.perceive(image) for image in images.values()]
    sightings = [
        Sighting.of(percept, glimpse=Glimpse.of(percept, read_image(image)))
        for percept, image in zip(percepts, images.values(), strict=True)
    ]
    real = cortex.perceive(illusion.real).edges
    completed, turned = (contour_index(each.edges, illusion, real) for each in percepts[:2])
    text = (
        f"The model learns {len(cortex.classes_)} shapes from one upright image each, and is told "
        "nothing about these scenes. It looks for the objects that best explain the edges, and its "
        "belief in them flows back down to supply contours that are not in the image. In the gaps "
        f"of the Kanizsa square, belief in a contour is {completed:z.2f} of that in a real "
        f"square's side; with the discs turned outwards it is {turned:z.2f}. The shapes are built "
        f"in. {CREDIT}"
    )
    picture = Picture(
        "Seen and inferred",
        "Above, each input. Below, the objects found, with the contours that are seen in blue and "
        "those that feedback supplies in orange.",
        plot_gallery(list(images), sightings),
    )
    table = joined(zip(images, sightings, strict=True))
    return Section("Completing what is missing", text, table, [picture])
