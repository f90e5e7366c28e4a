"""The HTTP service: a JSON API, a web page, and the Spotlight, NIF and OpenRefine protocols."""
