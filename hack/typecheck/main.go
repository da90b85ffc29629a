// Typecheck checks that the module would compile for each OS/ARCH that it is given. It works from
// source, which takes seconds where compiling every dependency for another system takes minutes.
package main

import (
	"log"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("typecheck: ")
	for _, platform := range os.Args[1:] {
		goos, goarch, _ := strings.Cut(platform, "/")
		loaded, err := packages.Load(&packages.Config{
			Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedSyntax | packages.NeedTypes,
			Env:  append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch),
		}, "./...")
		if err != nil {
			log.Fatalf("%s: %v", platform, err)
		}
		if packages.PrintErrors(loaded) > 0 || len(loaded) == 0 {
			log.Fatalf("%s does not compile", platform)
		}
	}
}
