"""EC2: networks, launch templates, images and instances."""
