"""The sweep file and the defaults file, as frozen dataclasses."""
