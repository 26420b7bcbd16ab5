"""The runtimes that can run the network, and the export that feeds them."""
