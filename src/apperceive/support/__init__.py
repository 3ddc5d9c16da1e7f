"""Input checks, files, threads and progress: what every other package builds on."""
