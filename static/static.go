// Package static holds the files that browsers load, embedded in the binary.
package static

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

//go:embed css js vendor *.svg tidemark.js
var embedded embed.FS

type bundle struct {
	files   map[string][]byte
	version string // changes with any file
}

// load joins the files of css/, in the order of their names, into console.css.
var load = sync.OnceValue(func() bundle {
	files, digest := map[string][]byte{}, sha256.New()
	// Reading embedded files cannot fail.
	_ = fs.WalkDir(embedded, ".", func(name string, _ fs.DirEntry, _ error) error {
		if content, err := embedded.ReadFile(name); err == nil {
			if path.Dir(name) == "css" {
				name = "console.css"
			}
			files[name] = append(files[name], content...)
			digest.Write(content)
		}
		return nil
	})
	return bundle{files, hex.EncodeToString(digest.Sum(nil)[:5])}
})

// Path returns a file's address below /static/. It holds a version, so browsers
// may keep the file for good; the imports of a module inherit that version.
func Path(name string) string { return load().version + "/" + name }

// Serve answers with the named file, and reports whether there is one. The name
// is from Path, or plain for a file that other sites link to.
func Serve(w http.ResponseWriter, r *http.Request, name string) bool {
	all := load()
	version, rest, _ := strings.Cut(name, "/")
	content, ok := all.files[name]
	if !ok {
		// Any version is served: during an upgrade, replicas differ.
		if content, ok = all.files[rest]; !ok {
			return false
		}
	}
	if w.Header().Set("Cache-Control", "no-cache"); version == all.version {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	if path.Ext(name) == ".js" {
		// The Windows registry can give scripts a type that browsers refuse.
		w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	}
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("ETag", `"`+all.version+`"`)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return true
}
