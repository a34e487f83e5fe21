"""Line recognition. Other stages use it through `recognizer.Recognizer`."""
