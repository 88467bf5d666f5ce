package feed

import (
	"strings"
	"testing"

	"example.com/framery/catalog"
)

func TestWrite(t *testing.T) {
	var out strings.Builder
	err := Write(&out, []catalog.Product{{Code: "BOX", Price: 900}})
	if err != nil || out.String() != "sku,cents\nBOX,900\n" {
		t.Fatalf("got %q, %v", out.String(), err)
	}
}

func TestWriteNothingIfAProductIsInvalid(t *testing.T) {
	var out strings.Builder
	err := Write(&out, []catalog.Product{{Code: "BOX", Price: 900}, {Code: "CLIP"}})
	if err == nil || out.Len() != 0 {
		t.Fatalf("got %q, %v", out.String(), err)
	}
}
