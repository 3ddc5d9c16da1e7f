WEIGHTS = {"bias": (-8, -16, -30), "log ratio": (6, 4, 2), "fine outline": (0, 0, -15)}
