package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers lists the folders of internal from the inside out. A package may import its own folder and
// earlier layers. So front ends and wires know the vocabulary, and never each other or the core.
var layers = [][]string{
	{"editor", "rawjson", "files", "version", "osinfo", "watch", "term", "heap"},
	{"service", "verify", "compare", "route"},
	{"config"},
	{"wire", "sim", "mcpserver", "web", "queue", "ledger", "catalog", "doctor", "undo", "autostart"},
	{"registry", "agents"},
	{"gateway"},
	{"daemon"},
	{"cli", "rig"},
	{"demo"},
}

// exceptions pair simulators with wires, for tests and the benchmark alone.
var exceptions = []string{"sim/fleet -> wire", "wire/coplay/linktest -> sim"}

func layerOf(folder string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, folder) })
}

// eachFile visits the repository's files with this suffix, but not tests.
func eachFile(t *testing.T, dir, suffix string, visit func(name string, text []byte)) {
	t.Helper()
	root, visited := os.DirFS("../.."), 0
	err := fs.WalkDir(root, dir, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, suffix) || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/testdata/") {
			return err
		}
		text, err := fs.ReadFile(root, name)
		visited++
		visit(name, text)
		return err
	})
	if err != nil || visited == 0 {
		t.Fatalf("%d files under %s: %v", visited, dir, err)
	}
}

func TestImportsPointInward(t *testing.T) {
	eachFile(t, "internal", ".go", func(name string, text []byte) {
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		pkg := strings.TrimPrefix(path.Dir(name), "internal/")
		from := strings.Split(pkg, "/")
		if layerOf(from[0]) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "unitymux/internal/")
			if !ours {
				continue
			}
			to := strings.Split(imported, "/")
			allowed := slices.Contains(exceptions, pkg+" -> "+to[0])
			switch {
			case allowed:
			case to[0] == "wire":
				allowed = from[0] == "wire" && from[1] == to[1]
			case to[0] == "sim":
				allowed = from[0] == "sim" || from[0] == "rig" || from[0] == "demo"
			case to[0] == "gateway":
				allowed = from[0] == "daemon"
			case to[0] == "mcpserver" || to[0] == "web" || to[0] == "rig":
			default:
				allowed = from[0] == to[0] || layerOf(to[0]) < layerOf(from[0])
			}
			if !allowed {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	})
}

func TestOnlyAWireKnowsItsNames(t *testing.T) {
	names := regexp.MustCompile(`(?i)isuzu|coplay|execute_code|play_mode|manage_[a-z]+|menu_execute|read_console`)
	eachFile(t, "internal", ".go", func(name string, text []byte) {
		if found := names.Find(text); found != nil && !strings.HasPrefix(name, "internal/wire/") && !strings.HasPrefix(name, "internal/sim/") {
			t.Errorf("%s names %s", name, found)
		}
	})
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	links := regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`)
	for _, dir := range []string{"README.md", "docs"} {
		eachFile(t, dir, ".md", func(name string, text []byte) {
			for _, link := range links.FindAllSubmatch(text, -1) {
				if _, err := os.Stat(path.Join("../..", path.Dir(name), string(link[1]))); err != nil {
					t.Errorf("%s links to %s", name, link[1])
				}
			}
		})
	}
}
