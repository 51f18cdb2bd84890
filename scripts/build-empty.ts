// Stands in, in a bundle, for a package that is imported and never used.
export {};
