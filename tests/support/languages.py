"""One passage in each built-in language."""

TEXTS = {
    "en": "The government wants to lower taxes for families with children, but the opposition "
    "thinks that schools and hospitals need the money more.",
    "nl": "De regering wil de belastingen voor gezinnen met kinderen verlagen, maar de oppositie "
    "vindt dat scholen en ziekenhuizen het geld harder nodig hebben.",
    "de": "Die Regierung will die Steuern für Familien mit Kindern senken, aber die Opposition "
    "meint, dass Schulen und Krankenhäuser das Geld dringender brauchen.",
    "fr": "Le gouvernement veut baisser les impôts des familles avec enfants, mais l'opposition "
    "pense que les écoles et les hôpitaux ont davantage besoin de cet argent.",
    "es": "El gobierno quiere bajar los impuestos de las familias con hijos, pero la oposición "
    "cree que las escuelas y los hospitales necesitan más ese dinero.",
    "pt": "O governo quer baixar os impostos das famílias com filhos, mas a oposição acha que as "
    "escolas e os hospitais precisam mais desse dinheiro.",
    "it": "Il governo vuole abbassare le tasse per le famiglie con figli, ma l'opposizione pensa "
    "che le scuole e gli ospedali abbiano più bisogno di quei soldi.",
    "sv": "Regeringen vill sänka skatten för familjer med barn, men oppositionen anser att skolor "
    "och sjukhus behöver pengarna bättre. Det är inte något som vi kan enas om.",
    "da": "Regeringen vil sænke skatten for familier med børn, men oppositionen mener, at skoler "
    "og sygehuse har mere brug for pengene. Det er ikke noget, som vi kan være enige om.",
    "no": "Regjeringen vil senke skatten for familier med barn, men opposisjonen mener at skoler "
    "og sykehus trenger pengene mer. Det er ikke noe vi kan bli enige om.",
    "fi": "Hallitus haluaa alentaa lapsiperheiden veroja, mutta opposition mielestä koulut ja "
    "sairaalat tarvitsevat rahaa enemmän. Se ei ole asia, josta voimme olla samaa mieltä.",
}
