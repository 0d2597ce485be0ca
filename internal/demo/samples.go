package demo

var samples = []sample{
	rates,
	customers,
	flags,
	orders,
	example,
	invoicing,
	pricing,
	access,
}
