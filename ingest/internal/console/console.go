// Package console holds the web console: plain files that the browser runs as they are.
package console

import (
	"embed"
	"path"
)

// Page is the file that `/` answers with.
const Page = "index.html"

// Policy is the console's Content-Security-Policy. Requiring Trusted Types while
// allowing none makes the browser refuse every way of turning a string into markup.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed files
var files embed.FS

// mediaTypes stands in for package mime, whose answers depend on the host's tables.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
	".txt":  "text/plain; charset=utf-8",
}

// File returns one of the console's files.
func File(name string) (content []byte, mediaType string, found bool) {
	content, err := files.ReadFile("files/" + name)
	return content, mediaTypes[path.Ext(name)], err == nil
}
