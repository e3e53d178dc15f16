//! Models and runs as SVG and HTML.
