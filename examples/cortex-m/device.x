/* The names of the interrupts' handlers go here. With a peripheral access crate, delete this file. */
