// Replaces the theme's 1.5 MB script of icons. Its style sheet draws the same ones from a font.
