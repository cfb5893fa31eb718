"""Plans the layers that move values without computing: layouts, padding and gathering."""
