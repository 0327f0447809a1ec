"""The formats that a library reads. `mlc.data.formats` lists them, and says what a module must have."""
