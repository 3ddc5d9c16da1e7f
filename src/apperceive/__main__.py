"""The command line, as `python -m apperceive`."""

from apperceive.cli import main

if __name__ == "__main__":
    main()
