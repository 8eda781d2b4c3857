// The types of the Tenon SDK.
