// Package disk keeps tenants' sites in folders.
package disk

import (
	"os"
	"path/filepath"
)

// Disk is the folder that holds every site.
type Disk struct {
	Root string
}

// Write creates or replaces a file in a tenant's site.
func (d Disk) Write(tenant, name string, data []byte) error {
	file := filepath.Join(d.Root, tenant, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o644)
}

// Read returns a file from a tenant's site.
func (d Disk) Read(tenant, name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(d.Root, tenant, name))
}
