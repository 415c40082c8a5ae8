from modstream.cli import main

main()
