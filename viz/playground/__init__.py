"""The playground: one static page that carries this package, and runs it in Pyodide."""
