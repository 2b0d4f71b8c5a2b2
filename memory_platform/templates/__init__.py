"""Templates: what one holds, making personas from it, and rolling its changes out to them."""
