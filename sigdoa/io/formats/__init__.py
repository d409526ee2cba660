"""One module for each family of file formats. `opening` chooses among them."""
