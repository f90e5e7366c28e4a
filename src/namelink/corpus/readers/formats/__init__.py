"""One module for each input format, registered in `readers.file_formats`."""
