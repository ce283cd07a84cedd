package terminal

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An input is where messages come from. The last is followed by io.EOF.
type input interface {
	// read starts to read one message, and returns a function that waits for it.
	read() func() (string, error)
	// rest follows each read, whether or not it was waited for.
	rest()
}

// A pipe gives a message for each line.
type pipe struct {
	lines    *bufio.Scanner
	maxBytes int
	count    int
}

func newPipe(r io.Reader, maxBytes int) *pipe {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(encoding.UTF8Validator)))
	lines.Buffer(nil, maxBytes+len("\r\n"))
	p := &pipe{lines: lines, maxBytes: maxBytes}
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		// What precedes an error is no whole line.
		return bufio.ScanLines(data, atEOF && lines.Err() == nil)
	})
	return p
}

func (p *pipe) read() func() (string, error) { return p.next }
func (p *pipe) rest()                        {}

func (p *pipe) next() (string, error) {
	p.count++
	if p.lines.Scan() {
		return p.lines.Text(), nil
	}
	switch err := p.lines.Err(); {
	case err == nil:
		return "", io.EOF
	case errors.Is(err, bufio.ErrTooLong):
		return "", fmt.Errorf("line %d of the input is longer than the %d bytes of a message", p.count, p.maxBytes)
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return "", fmt.Errorf("line %d of the input is not UTF-8; save it as that", p.count)
	default:
		return "", fmt.Errorf("read the input: %w", err)
	}
}
