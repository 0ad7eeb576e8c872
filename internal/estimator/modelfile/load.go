package modelfile

import "fmt"

// Load is a model's UnmarshalBinary. blank is whether the model is neither nil nor fitted. restore checks
// what was decoded into c, and changes the model only if it accepts that.
func Load(blank bool, b []byte, c Contents, restore func() error) (err error) {
	if !blank {
		err = fmt.Errorf("the model is nil or already fitted, and models never change; load into new(%sModel)", c.Estimator)
	} else if err = Decode(b, c); err == nil {
		if err = restore(); err != nil {
			err = fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	}
	if err != nil {
		return fmt.Errorf("%s.UnmarshalBinary: %w", c.Estimator, err)
	}
	return nil
}
