from PIL import Image, ImageDraw, ImageFilter

from dsh_vision import Request, run_one


def test_main_colors_ignore_transparent_pixels_and_shadows():
    shadow = Image.new("L", (300, 200))
    ImageDraw.Draw(shadow).rectangle((30, 30, 270, 180), 140)
    image = Image.new("RGBA", shadow.size, "black")
    image.putalpha(shadow.filter(ImageFilter.GaussianBlur(12)))
    image.paste("white", (50, 40, 250, 140))
    image.paste("#3366cc", (50, 40, 100, 140))
    image.save("chart.png")
    for request in Request("glance", ["chart.png"]), Request("region", ["chart.png"], region="0,0,1,1"):
        colors = run_one(request).measured.colors
        assert [(color.hex, color.share) for color in colors] == [("#ffffff", 0.75), ("#3366cc", 0.25)]
