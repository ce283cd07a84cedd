package bench

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/reader/office"
)

// The size is the server's tools, of which the operator excludes some. A turn searches for one, or calls one.
func BenchmarkManyMCPTools(b *testing.B) {
	type record struct {
		ID int `json:"id"`
	}
	read := func(context.Context, *mcp.CallToolRequest, record) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{}, nil, nil
	}
	for _, turn := range [][2]string{
		{"mcp_search_tools", `{"query":"read record 7"}`},
		{"mcp_call_tool", `{"server":"s","tool":"read_record_7","arguments":{"id":"42"}}`},
	} {
		b.Run(turn[0], func(b *testing.B) {
			sizes(b, 30, func(b *testing.B, cfg errand.Config, tools int) {
				server := mcp.NewServer(&mcp.Implementation{Name: "s"}, nil)
				for i := range tools {
					mcp.AddTool(server, &mcp.Tool{Name: fmt.Sprint("read_record_", i), Description: prose(300)}, read)
				}
				web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
				b.Cleanup(web.Close)
				cfg.Provider = callingFirst(turn[0], turn[1])
				cfg.MCP.Servers = []errand.MCPServer{{Name: "s", URL: web.URL, ExcludeTools: []string{"*_9", "*_19"}}}
				loop(b, asker(open(b, cfg), errand.Message{}))
			})
		})
	}
}

// Each turn has one file, in a chat of its own. The size is a photo's megapixels, and the rows of the others.
func BenchmarkReadFile(b *testing.B) {
	for _, kind := range []struct {
		name  string
		usual int
		make  func(size int) []byte
		shows string
	}{{"jpg", 5, photo, ""}, {"csv", 300, legacyText, "Müller"}, {"docx", 300, document, "Müller"}, {"xlsx", 300, workbook, "Müller"}} {
		b.Run(kind.name, func(b *testing.B) {
			sizes(b, kind.usual, func(b *testing.B, cfg errand.Config, size int) {
				file := errand.Attachment{Name: "a." + kind.name, Data: kind.make(size)}
				cfg.Readers = []errand.Reader{office.Reader()}
				cfg.Provider = errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
					if m := req.Messages[0]; !strings.Contains(m.Text, kind.shows) || kind.shows == "" && len(m.Attachments) == 0 {
						b.Errorf("the model got %.300q in the place of the file", m.Text)
					}
					return errandtest.Say("ok")(ctx, req)
				})
				agent := open(b, cfg)
				for i := 0; b.Loop(); i++ {
					must(agent.Ask(b.Context(), errand.Message{UserID: "ann", ChatID: fmt.Sprint(i), Attachments: []errand.Attachment{file}}))
				}
			})
		})
	}
}

func photo(megapixels int) []byte {
	height := int(math.Sqrt(float64(megapixels) * 750_000))
	picture := image.NewYCbCr(image.Rect(0, 0, height*4/3, height), image.YCbCrSubsampleRatio420)
	for i := range picture.Y {
		picture.Y[i] = byte(i%picture.YStride/16 + rand.N(8))
	}
	var file bytes.Buffer
	check(jpeg.Encode(&file, picture, nil))
	return file.Bytes()
}

func legacyText(rows int) []byte {
	return must(charmap.Windows1252.NewEncoder().Bytes(bytes.Repeat([]byte("1042;Müller;Café crème;€ 3,50;2027-04-03\r\n"), rows)))
}

func document(paragraphs int) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	must(fmt.Fprintf(must(archive.Create("word/document.xml")), `<document><body>%s</body></document>`,
		strings.Repeat(`<p><pPr><pStyle val="Normal"/></pPr><r><rPr><b/></rPr><t>Müller</t></r><r><t> ordered a teapot, which left on Thursday.</t></r></p>`, paragraphs)))
	check(archive.Close())
	return file.Bytes()
}

func workbook(rows int) []byte {
	book := excelize.NewFile()
	defer book.Close()
	for i := range rows {
		check(book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &[]any{i, "Müller", fmt.Sprint("teapot ", i), 3.5, time.Now()}))
	}
	return must(book.WriteToBuffer()).Bytes()
}

// A turn in which the model searches the user's chats. The size is the user's earlier turns.
func BenchmarkMemorySearch(b *testing.B) {
	sizes(b, 1000, func(b *testing.B, cfg errand.Config, turns int) {
		t := newTalker()
		cfg.Provider, cfg.SearchAllChats = callingFirst("memory_search", fmt.Sprintf(`{"query":"%sref7"}`, t.say(25))), true
		agent := open(b, cfg)
		t.talk(b, agent, "ann", turns, 1)
		for i := 0; b.Loop(); i++ {
			must(agent.Ask(b.Context(), errand.Message{UserID: "ann", ChatID: fmt.Sprint("new", i/10), Text: "What was that reference?"}))
		}
	})
}

// A turn whose call has a list of the size, written right or with a slip in each field.
func BenchmarkMendedCall(b *testing.B) {
	type order struct {
		Items []struct {
			Count int    `json:"count"`
			Size  string `json:"size" enum:"small,large"`
			Note  string `json:"note,omitempty"`
		} `json:"items"`
	}
	for _, item := range [][2]string{{"right", `{"count":2,"size":"large"}`}, {"slips", `{"count":"2","size":"Large","note":null,}`}} {
		b.Run(item[0], func(b *testing.B) {
			sizes(b, 10, func(b *testing.B, cfg errand.Config, items int) {
				cfg.Provider = callingFirst("order", `{"items":[`+strings.Repeat(item[1]+",", items-1)+item[1]+`]}`)
				cfg.Tools = []errand.Tool{errand.DefineTool("order", "", func(context.Context, *errand.ToolContext, order) (string, error) { return "ok", nil })}
				loop(b, asker(open(b, cfg), errand.Message{}))
			})
		})
	}
}
