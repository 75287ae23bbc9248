#warning "for the log"
enum { HEADER = 1 };
