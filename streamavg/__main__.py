"""`python -m streamavg` is the `streamavg` command."""

from streamavg.cli import main

if __name__ == "__main__":
    main()
