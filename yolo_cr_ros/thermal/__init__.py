"""From whatever a thermal camera sends to the 8-bit grey that the network was trained on."""
