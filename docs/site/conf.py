"""Sphinx's settings. build.py gathers the pages that they apply to."""

import replication

project = "replication"
version = release = replication.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
smartquotes = False  # They would turn the two hyphens of an option into a dash.
default_role = "code"

myst_heading_anchors = 4
myst_enable_extensions = ["attrs_inline"]

autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
# scikit-learn adds these methods, whose docstrings link to its own manual.
autodoc_default_options = {"exclude-members": "set_fit_request, set_transform_request, set_inverse_transform_request"}
add_module_names = False
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False
toc_object_entries_show_parents = "hide"

html_title = f"replication {release}"
html_theme = "pydata_sphinx_theme"
html_theme_options = {
    "navbar_align": "left",
    "footer_start": ["sphinx-version"],
    "secondary_sidebar_items": ["page-toc"],
}
html_sidebars = {"index": []}
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_search_summary = False  # A browser cannot fetch the summaries when the site is opened from a folder.
