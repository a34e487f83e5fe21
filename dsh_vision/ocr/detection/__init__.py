"""Line detection: from connected components on a rendered image, and with a neural detector elsewhere."""
