"""Plans the kernel that steps a recurrent cell through time, and packs its weights."""
