"""Who a persona is."""
