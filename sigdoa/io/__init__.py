"""Files and streams: samples and positions in, tables out."""
