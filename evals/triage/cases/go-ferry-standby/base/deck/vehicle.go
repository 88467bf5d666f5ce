package deck

import "strings"

// Vehicle is anything that takes up lane.
type Vehicle struct {
	Plate  string
	Length int
}

func plateKey(plate string) string {
	return strings.ToUpper(strings.ReplaceAll(plate, " ", ""))
}

func checked(v Vehicle) (Vehicle, error) {
	v.Plate = plateKey(v.Plate)
	if v.Plate == "" || v.Length <= 0 {
		return Vehicle{}, ErrInvalid
	}
	return v, nil
}
