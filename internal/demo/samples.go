package demo

var samples = []sample{
	rates,
	customers,
	flags,
	orders,
	shipments,
	example,
	invoicing,
	pricing,
	access,
}
