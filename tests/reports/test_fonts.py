"""A label is drawn in an installed font that has its letters, or else the figure says that there is none."""

import numpy as np
from fontTools.ttLib import TTFont
from matplotlib import font_manager

from replication import reports

RARE = "\U00016a40"  # This is a letter of the Mro script.


def drawn(folder):
    figure = reports.components(np.ones((2, 1)), None, [RARE, "b"])
    reports.save(figure, folder / "figure")
    return figure


def test_a_lacking_font_is_reported_beside_the_figure(tmp_path, monkeypatch, capsys):
    own = [font for font in font_manager.fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    assert not drawn(tmp_path).texts[-1].get_text() and RARE in capsys.readouterr().err

    font = TTFont(font_manager.findfont("DejaVu Sans Mono"))
    font["cmap"].getcmap(3, 10).cmap[ord(RARE)] = "A"
    for record in font["name"].names:
        record.string = "Installed"
    font.save(tmp_path / "new.ttf")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(tmp_path / "new.ttf")])
    assert not drawn(tmp_path).texts[-1].get_text() and b"Installed" in (tmp_path / "figure.pdf").read_bytes()
