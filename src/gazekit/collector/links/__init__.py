"""Personal links: whom each stands for, what it allows, and what its participant has done."""
