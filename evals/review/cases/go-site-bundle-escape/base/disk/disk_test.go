package disk

import "testing"

func TestWriteThenRead(t *testing.T) {
	d := Disk{Root: t.TempDir()}
	if err := d.Write("florist", "css/main.css", []byte("p{}")); err != nil {
		t.Fatal(err)
	}
	if got, err := d.Read("florist", "css/main.css"); err != nil || string(got) != "p{}" {
		t.Fatalf("got %q, %v", got, err)
	}
}
