package gateway

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/errand/errand/model"
)

const maxCalls = 1024

var errTooManyCalls = &model.Error{Class: model.Invalid, Message: fmt.Sprintf("the answer has more than %d tool calls", maxCalls)}

// calls assembles tool calls from their deltas. No one field tells reliably
// which call a delta belongs to, so the id, index, name and arguments all count.
type calls struct {
	tools []model.Tool
	list  []*call
}

type call struct {
	id, index, name string
	arguments       arguments
	opaque          merged
	echoed          bool // its name came again after its arguments, maybe to head another call
}

type callDelta struct {
	id, index, name string
	arguments       gjson.Result
	text            string // the arguments, whether they came as a string or not
}

// opens reports whether d's arguments could be the start of a call's.
func (d *callDelta) opens() bool { return strings.HasPrefix(strings.TrimSpace(d.text), "{") }

// add takes one entry of tool_calls. At a depth of 0 it is a whole call.
func (cs *calls) add(entry gjson.Result, depth int) error {
	var d callDelta
	var kept [][2]gjson.Result
	for name, v := range entry.ForEach {
		switch name.Str {
		case "id":
			d.id = strings.TrimSpace(v.String())
		case "index":
			d.index = v.String()
		case "function":
			for name, v := range v.ForEach {
				d.readFunction(name.Str, v)
			}
		default:
			d.readFunction(name.Str, v) // function_call has no wrapper
			if isOpaque(name.Str) || name.Str == "provider_specific_fields" {
				kept = append(kept, [2]gjson.Result{name, v})
			}
		}
	}
	c := cs.nearest(&d)
	if c == nil || depth == 0 || cs.startsAnother(c, &d) {
		if len(cs.list) == maxCalls {
			return errTooManyCalls
		}
		previous := c
		c = &call{index: d.index}
		if depth > 0 && previous != nil && previous.echoed && d.name == "" && d.id == "" {
			c.name = previous.name
		}
		cs.list = append(cs.list, c)
	}
	c.add(&d)
	for _, member := range kept {
		c.opaque.set(member[0].Str, member[1], depth)
	}
	return nil
}

func (d *callDelta) readFunction(name string, v gjson.Result) {
	switch name {
	case "name":
		d.name = v.Str
	case "arguments":
		d.arguments, d.text = v, v.String()
	}
}

// nearest returns the latest call that best matches d's id and index.
func (cs *calls) nearest(d *callDelta) (best *call) {
	bestScore := -1
	for _, c := range slices.Backward(cs.list) {
		score := 0
		if d.id != "" && c.id == d.id {
			score += 2
		}
		if d.index != "" && c.index == d.index {
			score++
		}
		if score > bestScore {
			best, bestScore = c, score
		}
	}
	return best
}

// startsAnother reports whether d begins a call rather than continuing c.
func (cs *calls) startsAnother(c *call, d *callDelta) bool {
	moved := d.index != "" && c.index != "" && d.index != c.index
	switch {
	case d.id != "" && c.id != "" && d.id != c.id:
		// Some servers mint an id for each fragment of the arguments.
		return d.name != "" || d.text == "" || moved || c.arguments.closed
	case moved && d.id != c.id && d.id != "":
		return true
	case moved && d.name != "":
		return d.name != c.name || d.text == "" || d.opens()
	case d.name != "" && c.name != "" && d.name != c.name:
		// Otherwise it is a fragment of the name.
		return c.arguments.closed || cs.offers(c.name) && cs.offers(d.name) && !cs.offers(c.name+d.name)
	case c.arguments.closed && d.id != "" && c.id == "":
		return d.name != ""
	}
	return c.arguments.closed && d.opens() && !c.restates(d)
}

func (cs *calls) offers(name string) bool {
	return slices.ContainsFunc(cs.tools, func(t model.Tool) bool { return t.Name == name })
}

// restates reports whether d, which opens arguments though c's are closed, is
// still about c: a copy of them, or {} as a placeholder before or after them.
func (c *call) restates(d *callDelta) bool {
	if c.id == "" && (d.name != "" || c.echoed) {
		return false
	}
	held := c.arguments.String()
	return d.text == held || d.text == "{}" || held == "{}"
}

func (c *call) add(d *callDelta) {
	if c.id == "" {
		c.id = strings.Clone(d.id)
	}
	if c.index == "" {
		c.index = d.index
	}
	if strings.HasPrefix(d.name, c.name) {
		c.name = d.name
	} else if len(c.name) <= maxToolName {
		c.name += d.name
	}
	if c.arguments.closed {
		c.echoed = c.echoed || d.name != ""
		if d.opens() {
			if c.arguments.String() != "{}" {
				return
			}
			c.arguments = arguments{}
		}
	}
	c.arguments.add(d.arguments)
}

// arguments is JSON text that knows when its outermost object has ended.
type arguments struct {
	pieces
	depth           int
	quoted, escaped bool
	closed          bool
}

func (a *arguments) add(v gjson.Result) {
	from := a.Len()
	if v.Type == gjson.JSON {
		a.WriteString(v.Raw)
	} else {
		a.pieces.add(v)
	}
	for _, b := range []byte(a.String()[from:]) {
		switch {
		case a.escaped:
			a.escaped = false
		case b == '"':
			a.quoted = !a.quoted
		case a.quoted:
			a.escaped = b == '\\'
		case b == '{':
			a.depth++
		case b == '}':
			a.depth--
			a.closed = a.depth == 0
		}
	}
}
