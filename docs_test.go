package errand_test

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/errand/errand"

var goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")

func goList(t *testing.T, args ...string) string {
	t.Helper()
	var problems strings.Builder
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Stderr = &problems
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &problems)
	}
	return string(out)
}

func pages(t *testing.T) map[string]string {
	t.Helper()
	top, _ := filepath.Glob("*.md")
	docs, _ := filepath.Glob("docs/*.md")
	texts := map[string]string{}
	for _, name := range append(top, docs...) {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		texts[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return texts
}

// A sample that is not a whole file may use these without importing them.
var samplePackages = strings.Fields(`bytes cmp context crypto/subtle encoding/json errors fmt log log/slog net/http net/netip os regexp strconv strings time
	go.opentelemetry.io/otel gocloud.dev/blob github.com/jackc/pgx/v5/pgxpool
	. ./bucket ./channel ./channel/aisdk ./channel/completions ./reader/office ./reader/voice ./channel/slack ./channel/telegram ./channel/web ./console ./errandtest ./postgres
	./model ./model/anthropic ./model/fromenv ./model/gateway ./model/openai`)

func TestTheDocsSamplesCompile(t *testing.T) {
	exports, imports := map[string]string{}, ""
	listing := json.NewDecoder(strings.NewReader(goList(t, append([]string{"-export", "-deps", "-json=ImportPath,Export,DepOnly"}, samplePackages...)...)))
	for listing.More() {
		var p struct {
			ImportPath, Export string
			DepOnly            bool
		}
		if err := listing.Decode(&p); err != nil {
			t.Fatal(err)
		}
		if exports[p.ImportPath] = p.Export; !p.DepOnly {
			imports += fmt.Sprintf("import %q; ", p.ImportPath)
		}
	}
	exports["testing/synctest"] = strings.TrimSpace(goList(t, "-export", "-f", "{{.Export}}", "testing/synctest"))
	files := token.NewFileSet()
	compiled := importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })

	samples := 0
	for name, text := range pages(t) {
		for _, at := range goBlock.FindAllStringSubmatchIndex(text, -1) {
			samples++
			code := text[at[2]:at[3]]
			whole := strings.HasPrefix(code, "package ")
			if !whole {
				code = "package sample; " + imports + "func _(ctx context.Context, agent *errand.Agent, cfg errand.Config) { {" + code + "} }"
			}
			file, err := parser.ParseFile(files, name, strings.Repeat("\n", strings.Count(text[:at[2]], "\n"))+code, 0)
			if err != nil {
				t.Error(err)
				continue
			}
			checker := types.Config{Importer: compiled, Error: func(err error) {
				if whole || !strings.Contains(err.Error(), "and not used") {
					t.Error(err)
				}
			}}
			_, _ = checker.Check("sample", files, []*ast.File{file}, nil) // Error has had them all
		}
	}
	if samples < 30 {
		t.Errorf("only %d samples were found", samples)
	}
}

func TestTheDocsLinksLeadSomewhere(t *testing.T) {
	texts := pages(t)
	for name, text := range texts {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(goBlock.ReplaceAllString(text, ""), -1) {
			target := name
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(link[2], "-", `\W+`) + `$`)
			if _, err := os.Stat(target); err != nil || link[2] != "" && !heading.MatchString(texts[target]) {
				t.Errorf("%s: the link %s leads nowhere", name, link[0])
			}
		}
	}
}

func TestTheReadmeShowsTheQuickstart(t *testing.T) {
	program, err := os.ReadFile("examples/quickstart/main.go")
	if err != nil || !strings.Contains(pages(t)["README.md"], strings.ReplaceAll(string(program), "\r\n", "\n")) {
		t.Errorf("the README's example is not examples/quickstart (%v)", err)
	}
}

func TestTheRootPackageLinksNothingOptional(t *testing.T) {
	linked := goList(t, "-deps", ".")
	if !strings.Contains(linked, path.Join(module, "model/gateway")) {
		t.Fatalf("go list gave:\n%s", linked)
	}
	for heavy := range strings.FieldsSeq("jackc/ riverqueue/ openai-go anthropic-sdk go-telegram slack-go goldmark gocloud.dev otel/sdk") {
		if strings.Contains(linked, heavy) {
			t.Errorf("package errand links %s", heavy)
		}
	}
}
