package demo

var samples = []sample{
	rates,
	customers,
	flags,
	orders,
	invoicing,
	access,
}
