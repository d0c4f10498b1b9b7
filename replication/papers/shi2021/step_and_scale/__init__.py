"""Two questions of our own: is variance reduction only a change of step, and when does sampling pay?

`make step-and-scale` runs both, and the article reads the tables that it commits.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
