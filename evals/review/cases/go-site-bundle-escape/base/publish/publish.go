// Package publish accepts tenants' uploads.
package publish

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"example.com/shopfronts/disk"
)

// MaxPage is the size of the largest file that a site may have.
const MaxPage = 128 << 10

var ErrRejected = errors.New("upload rejected")

var extensions = []string{".html", ".css", ".png", ".jpg"}

// Publisher puts uploads on tenants' sites.
type Publisher struct {
	Disk disk.Disk
}

// Page publishes one file.
func (p Publisher) Page(tenant, name string, data []byte) error {
	if err := checkName(name); err != nil {
		return err
	}
	if len(data) > MaxPage {
		return fmt.Errorf("%w: %q is too large", ErrRejected, name)
	}
	return p.Disk.Write(tenant, name, data)
}

func checkName(name string) error {
	if !filepath.IsLocal(name) || !slices.Contains(extensions, filepath.Ext(name)) {
		return fmt.Errorf("%w: bad name %q", ErrRejected, name)
	}
	return nil
}
