package files

import (
	"bytes"
	"image"
	"image/color"
	_ "image/gif" // registers its decoder
	"image/jpeg"
	"image/png"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
	_ "golang.org/x/image/webp" // registers its decoder
)

const (
	// Every provider takes an image of this many pixels a side, however many a
	// request has, and of this many bytes, which are 5 MB in base64.
	maxSide       = 2000
	maxImageBytes = 3_750_000
	// maxDecoded lets a photo of 64 megapixels through.
	maxDecoded = 320 << 20
)

// judgeImage reads an image's header. It returns the memory that scaling takes, or
// 0 if the image needs none, and a note for one that must not be decoded.
func judgeImage(data []byte) (decoded int, note string) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || max(config.Width, config.Height) <= maxSide && len(data) <= maxImageBytes {
		return 0, ""
	}
	// The decoder's bytes for a pixel, and one for the first halving.
	perPixel := 6
	switch config.ColorModel {
	case color.YCbCrModel:
		perPixel = 4
	case color.CMYKModel, color.RGBA64Model, color.NRGBA64Model, color.Gray16Model:
		perPixel = 12
	}
	if format == "jpeg" && readJPEGHeader(data).progressive {
		perPixel += 12 // every coefficient is kept until the last scan
	}
	cost := float64(config.Width) * float64(config.Height) * float64(perPixel)
	if cost > maxDecoded {
		return 0, tooManyPixels
	}
	return max(int(cost), 1), ""
}

// scale returns an image, upright, within the bounds that providers have.
func scale(data []byte) (scaled []byte, format string, err error) {
	picture, format, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, "", err
	}
	small := shrink(picture)
	if format == "jpeg" {
		small = upright(small, readJPEGHeader(data).orientation)
	}
	var out bytes.Buffer
	if format == "png" || format == "gif" { // likely a screenshot or a drawing, which JPEG would blur
		if err := png.Encode(&out, small); err != nil || out.Len() <= maxImageBytes/3 {
			return out.Bytes(), "png", err
		}
	}
	flat := image.NewRGBA(small.Bounds()) // JPEG has no transparency
	draw.Draw(flat, flat.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, small, flat.Rect.Min, draw.Over)
	for quality := 85; ; quality /= 2 {
		out.Reset()
		if err := jpeg.Encode(&out, flat, &jpeg.Options{Quality: quality}); err != nil || out.Len() <= maxImageBytes {
			return out.Bytes(), "jpeg", err
		}
	}
}

// shrink goes by halves, at which the bilinear filter leaves no pixel out. The
// finer filters need a buffer several times as large as the image.
func shrink(picture image.Image) image.Image {
	size := picture.Bounds().Size()
	longest := max(size.X, size.Y)
	for side := longest; side > maxSide; {
		side = max((side+1)/2, maxSide)
		along := func(n int) int { return max(int(int64(n)*int64(side)/int64(longest)), 1) }
		next := image.NewRGBA(image.Rect(0, 0, along(size.X), along(size.Y)))
		draw.ApproxBiLinear.Scale(next, next.Rect, picture, picture.Bounds(), draw.Src, nil)
		picture = next
	}
	return picture
}

// upright applies an Exif orientation, which the copy's header will not have.
func upright(picture image.Image, orientation int) image.Image {
	size := picture.Bounds().Size()
	w, h := float64(size.X), float64(size.Y)
	move, ok := map[int]f64.Aff3{
		2: {-1, 0, w, 0, 1, 0}, 3: {-1, 0, w, 0, -1, h}, 4: {1, 0, 0, 0, -1, h},
		5: {0, 1, 0, 1, 0, 0}, 6: {0, -1, h, 1, 0, 0}, 7: {0, -1, h, -1, 0, w}, 8: {0, 1, 0, -1, 0, w},
	}[orientation]
	if !ok {
		return picture
	}
	if orientation >= 5 {
		size.X, size.Y = size.Y, size.X
	}
	turned := image.NewRGBA(image.Rectangle{Max: size})
	draw.NearestNeighbor.Transform(turned, move, picture, picture.Bounds(), draw.Src, nil)
	return turned
}
