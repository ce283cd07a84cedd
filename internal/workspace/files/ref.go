package files

import (
	"fmt"
	"mime"
	"strings"

	"github.com/errand/errand/internal/base/chat"
)

const (
	// maxText is how much of a file's text the model sees.
	maxText = 256 << 10
	// A request shows at most this many of the latest files, and this many bytes.
	MaxShown      = 20
	MaxShownBytes = 20 << 20
)

// A Ref stands for a message's file in a log, which never holds the content.
type Ref struct {
	Name        string `json:"name"`
	Path        string `json:"path"`
	ContentType string `json:"type"`
	Size        int    `json:"size"`
	Form        Form   `json:"form,omitempty"`
	// Charset is that of a text that is not UTF-8.
	Charset string `json:"charset,omitempty"`
	// Decoded is set for an image that Read has yet to scale, to the memory that this takes.
	Decoded int `json:"decoded,omitzero"`
	// Copy, if Read has made one, is shown in the file's place.
	Copy Copy `json:"copy,omitzero"`
	// Note, if set, says why the file is not shown.
	Note string `json:"note,omitempty"`
}

// A Copy is a file's text, or a smaller image. Its path begins with the original's.
type Copy struct {
	Path        string `json:"path"`
	ContentType string `json:"type"`
	Size        int    `json:"size"`
	Form        Form   `json:"form"`
}

// A Form is how a file reaches a model. The zero form is a note.
type Form string

// The forms of a file.
const (
	Media Form = "media" // an image or a PDF
	Text  Form = "text"
	// Crowded is a note for a file that its message has no room to show.
	Crowded Form = "crowded"
)

// shown returns what a request holds of the file. For a note, that is zero.
func (r Ref) shown() Copy {
	switch {
	case r.Form == Crowded || r.Note != "":
		return Copy{}
	case r.Copy.Path != "" || r.Form == "":
		return r.Copy
	}
	return Copy{r.Path, r.ContentType, r.Size, r.Form}
}

// ShownBytes is how much of the file a request holds.
func (r Ref) ShownBytes() int {
	shown := r.shown()
	if shown.Form == Text {
		return min(shown.Size, maxText)
	}
	return shown.Size
}

// PromptBytes is how much text would cost as many tokens as the file.
func (r Ref) PromptBytes() int {
	if r.shown().Form == Media {
		return 6000
	}
	return 100 + r.ShownBytes()
}

// Fit marks the files of one message that would make it too large to show. The
// first always fits. An image counts once it is scaled, so call Fit again after Read.
func Fit(refs []Ref) {
	total := 0
	for i, ref := range refs {
		switch {
		case ref.Decoded > 0 || ref.ShownBytes() == 0:
		case total > 0 && total+ref.ShownBytes() > MaxShownBytes:
			refs[i].Form = Crowded
		default:
			total += ref.ShownBytes()
		}
	}
}

// Why a model gets a note in the place of a file, or beside it.
const (
	Refused     = "this model cannot read it"
	Older       = "it is no longer shown"
	unusable    = "this kind of file cannot be read"
	undecodable = "its encoding is not recognised, so it must be saved as UTF-8 and sent again"
	guessed     = "it does not name its encoding, so reading it as %s is a guess. It may be in another, such as Windows-1250 or CP850. " +
		"If any letter looks wrong, tell the user, and ask for the file in UTF-8"
	crowded       = "the files of this message are too large to read together, so it must be sent on its own"
	deleted       = "it has been deleted"
	unreachable   = "it could not be fetched from storage just now"
	tooManyPixels = "the image has too many pixels to be read"
)

// Notes is the text that stands for files that the model does not get.
func Notes(refs []Ref, why string) string {
	var notes strings.Builder
	for _, r := range refs {
		// The sender chose the name and the type.
		kind, _, _ := mime.ParseMediaType(r.ContentType)
		fmt.Fprintf(&notes, "\n[Attached file %q (%s, %d bytes): %s.]", chat.Defuse(r.Name), kind, r.Size, why)
	}
	return notes.String()
}
