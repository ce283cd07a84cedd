package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// maxStarts bounds the work on a line, since each start is read to the line's end.
const maxStarts = 16

var objectStart = regexp.MustCompile(`\{\s*"`)

// A messageReader reads the protocol's messages from a child's output, and
// leaves out the banners and log lines that servers print among them.
type messageReader struct {
	lines *bufio.Scanner
	noise io.Writer // gets what is left out
	next  bytes.Buffer
}

func newMessageReader(stdout io.Reader, noise io.Writer) *messageReader {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxResponseBytes)
	return &messageReader{lines: lines, noise: noise}
}

func (r *messageReader) Read(p []byte) (int, error) {
	for r.next.Len() == 0 {
		if !r.lines.Scan() {
			return 0, cmp.Or(r.lines.Err(), io.EOF)
		}
		if message := messageIn(r.lines.Bytes()); message != nil {
			r.next.Write(keepDigits(message))
			r.next.WriteByte('\n')
		} else {
			fmt.Fprintf(r.noise, "%s\n", r.lines.Bytes())
		}
	}
	return r.next.Read(p)
}

// messageIn returns the message of a line, or nil. An answer may follow output
// that did not end its line. A request there is our own, which the server logs.
func messageIn(line []byte) []byte {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	if json.Valid(line) {
		if _, err := jsonrpc.DecodeMessage(line); err != nil {
			return nil
		}
		return line
	}
	for _, start := range objectStart.FindAllIndex(line, maxStarts) {
		rest := line[start[0]:]
		if !json.Valid(rest) {
			continue
		}
		message, err := jsonrpc.DecodeMessage(rest)
		if _, isAnswer := message.(*jsonrpc.Response); isAnswer && err == nil {
			return rest
		}
	}
	return nil
}
