"""Training of the layout network, which predicts tables, paragraphs and reading order from the boxes of lines."""
